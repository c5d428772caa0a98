"""Findings as GitHub Actions' workflow commands."""

from miyabi_gate import Finding, Verdict, workflow_annotations


def test_a_findings_text_stays_inside_its_one_command():
    odd = Finding(
        row="checks", kind="k", severity="major", message="5%0A\r\n::notice::x", path="a,b::%\n", line=3
    )
    aside = Finding(row="checks", kind="k", severity="note", message="Nowhere")
    findings = (odd, aside, aside.but(severity="minor"))
    verdict = Verdict(base="a", commit="b", passed=True, score=1, proof="unproven", findings=findings)

    assert workflow_annotations(verdict) == [
        "::error file=a%2Cb%3A%3A%25%0A,line=3,title=Miyabi%3A Checks::5%250A%0D%0A::notice::x",
        "::warning title=Miyabi%3A Checks::Nowhere",
    ]
