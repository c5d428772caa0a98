"""Hold the client's requests and the fake's replies to GitHub's published OpenAPI description and GraphQL schema."""

import json
from functools import cache

import graphql
from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

from support.tools import NODE_MODULES

# GitHub's guides say that any operation may answer with these, which few operations declare.
_ANYWHERE = {301, 307, 401, 403, 404, 422}
# The cursor that GitHub's own `Link` header adds to the issue list.
_UNDECLARED_PARAMETERS = {"after"}


def problems(template, request, reply):
    if template == "/graphql":
        found = [error.message for error in _graphql_errors(request.body["query"])]
        return [f"{request}: {problem}" for problem in found]
    method = request.method.lower()
    operation = _description()["paths"][template][method]
    declared = {parameter["name"]: parameter for parameter in map(_resolve, operation.get("parameters", ()))}
    found = [
        f"unknown parameter {name}"
        for name in request.query.keys() - declared.keys() - _UNDECLARED_PARAMETERS
    ]
    for name in request.query.keys() & declared.keys():
        schema, value = _resolve(declared[name]["schema"]), request.query[name]
        found += _mismatch(
            f"parameter {name}", schema, int(value) if schema.get("type") == "integer" else value
        )
    if request.body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        known = {
            key
            for option in schema.get("oneOf") or schema.get("anyOf") or [schema]
            for key in option.get("properties", ())
        }
        found += [f"unknown key {key}" for key in request.body.keys() - known]
        found += _mismatch("request", schema, request.body)
    response = operation["responses"].get(str(reply.status))
    if response is None and reply.status not in _ANYWHERE:
        found.append(f"undeclared status {reply.status}")
    if content := _resolve(response or {}).get("content", {}).get("application/json"):
        found += _mismatch("reply", content["schema"], reply.body)
    return [f"{request}: {problem}" for problem in found]


def load():
    """Reading the two takes seconds, which no request should have to wait for."""
    _description()
    _graphql_schema()


def _mismatch(what, schema, value):
    error = best_match(
        Draft4Validator({**schema, "components": _description()["components"]}).iter_errors(value)
    )
    return [f"{what} at {error.json_path}: {error.message[:300]}"] if error else []


def _resolve(node):
    if "$ref" not in node:
        return node
    *_, section, name = node["$ref"].split("/")
    return _description()["components"][section][name]


def _published(path):
    file = NODE_MODULES / "@octokit" / path
    assert file.exists(), f"@octokit/{path} is not installed: run `uv run nox -s tools`"
    return file.read_text(encoding="utf-8")


@cache
def _description():
    def allow_null(node):
        """JSON Schema does not know OpenAPI's `nullable`."""
        if node.get("nullable") is not True:
            return node
        return {"anyOf": [{"type": "null"}, {key: value for key, value in node.items() if key != "nullable"}]}

    return json.loads(_published("openapi/generated/api.github.com.json"), object_hook=allow_null)


@cache
def _graphql_schema():
    introspection = json.loads(_published("graphql-schema/schema.json"))
    return graphql.build_client_schema(introspection.get("data", introspection), assume_valid=True)


@cache
def _graphql_errors(query):
    return graphql.validate(_graphql_schema(), graphql.parse(query))
