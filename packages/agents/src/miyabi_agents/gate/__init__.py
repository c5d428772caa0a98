"""Judge a candidate commit by evidence."""

from miyabi_agents.gate.verdict import Change, Finding, Proof, Reading, Verdict

__all__ = ["Change", "Finding", "Proof", "Reading", "Verdict"]
