"""The real CLIs' transcripts are read in the end-to-end tests."""

import json

from miyabi_engines import Turn, readable_transcript


def chunk(kind, text):
    update = {"sessionUpdate": f"agent_{kind}_chunk", "content": {"type": "text", "text": text}}
    return json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": {"update": update}})


def test_pieces_are_joined_and_a_half_written_or_strange_line_does_no_harm():
    strange = ['{"approve": true}', '{"type": "assistant", "message": 3}', "{" * 5000]
    lines = [
        "\x1b[1mWelcome",
        *strange,
        chunk("thought", "Hm"),
        chunk("message", "Do"),
        chunk("message", "ne"),
    ]
    text = "\n".join(lines)
    turns = [Turn("output", "\n".join(["Welcome", *strange])), Turn("thought", "Hm"), Turn("said", "Done")]
    assert readable_transcript(text) == readable_transcript(f"{text}\n{chunk('message', '!')[:40]}") == turns
    assert readable_transcript("") == []
