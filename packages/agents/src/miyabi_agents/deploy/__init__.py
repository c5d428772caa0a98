"""Releases, and putting one into an environment exactly once."""

from miyabi_agents.deploy.activation import activate, rollback, settle
from miyabi_agents.deploy.automatic import deploy_merge
from miyabi_agents.deploy.releases import find_release, publish, read_releases
from miyabi_agents.deploy.target import Target, open_target
from miyabi_agents.records.environment import Deployment, EnvironmentStatus, Observed
from miyabi_agents.records.releases import Release

__all__ = [
    "Deployment",
    "EnvironmentStatus",
    "Observed",
    "Release",
    "Target",
    "activate",
    "deploy_merge",
    "find_release",
    "open_target",
    "publish",
    "read_releases",
    "rollback",
    "settle",
]
