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


def test_findings_past_github_s_ten_of_a_level_share_the_last_annotation():
    one = Finding(row="checks", kind="k", severity="major", message="Bad", path="a.py")
    findings = [one.but(line=line) for line in range(1, 12)] + [one.but(severity="minor")] * 10
    verdict = Verdict(base="a", commit="b", passed=True, score=1, proof="unproven", findings=findings)

    commands = workflow_annotations(verdict)

    assert [command.split()[0] for command in commands] == ["::error"] * 10 + ["::warning"] * 10
    assert commands[9] == "::error title=Miyabi%3A 2 more findings::a.py:10: Bad%0Aa.py:11: Bad"
