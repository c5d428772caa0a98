"""Build Node-RED exports."""


def node(id, type, *wires, z="tab", **fields):
    """Each of `wires` is one output: the ids that it leads to, separated by spaces."""
    return {"id": id, "type": type, "z": z, "x": 100, "y": 100, "wires": [w.split() for w in wires], **fields}


def tab(id="tab", **fields):
    return {"id": id, "type": "tab", "label": "Home", **fields}


def broker(id="broker", **fields):
    return {"id": id, "type": "mqtt-broker", "name": "", "broker": "hub.lan", "port": "1883", **fields}


def subflow(id, first="", *outputs, **fields):
    """Each of `outputs` is the (id, port) that feeds one of the subflow's outputs."""
    ports = [{"wires": [{"id": source, "port": port}]} for source, port in outputs]
    inputs = [{"wires": [{"id": target} for target in first.split()]}]
    return {"id": id, "type": "subflow", "name": id, "in": inputs, "out": ports, **fields}


def variables(**values):
    return [{"name": name, "type": "str", "value": value} for name, value in values.items()]


def house(size):
    """`size` nodes in rooms of ten, mixed as real exports are: mostly logic, with a few ways in and out."""
    code = "const last = context.get('last') || 0;\nif (msg.payload === last) return null;\nreturn msg;"
    shared = [tab(), broker(), subflow("lamp", "set"), node("set", "mqtt out", z="lamp", topic="${TOPIC}")]
    shared[-1]["broker"] = "broker"
    rooms = [
        entry
        for n in range(size // 10)
        for entry in (
            node(f"in{n}", "mqtt in", f"f{n}", topic=f"room/{n}/motion", broker="broker", qos="2"),
            node(f"tick{n}", "inject", f"f{n}", repeat="60", props=[{"p": "payload"}, {"p": "topic"}]),
            node(f"f{n}", "function", f"sw{n}", name=f"Debounce {n}", func=code, outputs=1),
            node(f"sw{n}", "switch", f"out{n}", f"log{n} text{n}", rules=[{"t": "true"}, {"t": "else"}]),
            node(f"out{n}", "link out", mode="link", links=[f"link{n}"]),
            node(f"link{n}", "link in", f"ch{n}", links=[f"out{n}"]),
            node(
                f"ch{n}", "change", f"lamp{n}", rules=[{"t": "set", "p": "payload", "to": "on", "tot": "str"}]
            ),
            node(f"lamp{n}", "subflow:lamp", env=variables(TOPIC=f"room/{n}/lamp")),
            node(f"log{n}", "debug", active=True, tosidebar=True, complete="false"),
            node(f"text{n}", "ui_text", label=f"Room {n}", format="{{msg.payload}}", layout="row-spread"),
        )
    ]
    return (shared + rooms)[:size]
