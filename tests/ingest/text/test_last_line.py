"""A last line with no line end: whole in some files, cut off in others."""

import pytest

from perfdb.ingest.document import Document

WHOLE = {
    "ends in a unit": "speed 812.5 img/s",
    "ends in a name": "device: A100",
    "closed by a percent sign": "accuracy 76.1%",
    "closed by a full stop": "The speed is 812.50.",
    "as many decimals as a similar line": "step 1 speed 790.25\nstep 2 speed 812.50",
    "as long as three similar counts": "gpu 0 bytes 1000\ngpu 1 bytes 1200\ngpu 2 bytes 1100\ngpu 3 bytes 1300",
    "aligned with the lines above": "loss =   1.25\nacc  =   0.75\nrate = 812.50",
    "a table's only row": "name,value\nheron,4.2",
    "a row like those above": "name,value\nheron,4.25\nwren,812.75",
    "a spreadsheet's decimal commas": "name;value\nheron;4,25\nwren;3,75",
    "a row that ends in a time": "name,time\nheron,2026-03-01 10:00:00\nwren,2026-03-02 11:30:15",
    "a row that ends in a device": "name,gpu\nheron,L4\nwren,RTX 4090",
    "a quoted cell": 'name,value\nheron,"4.25"\nwren,"4"',
}
CUT = {
    "speed 81": "speed ",
    "step=1,speed=790.25\nstep=2,speed=81": "step=2,speed=",
    "step 1, speed 790.25\nstep 2, speed 81": "step 2, speed ",
    "mean: 830.25\np50:  820.75\np99:  8300.5": "p99:  ",
    "scale 8.750000E+0": "scale ",
    "net,us,,2": "net,us,,",
    "speed 1,": "speed ",
    "speed 790.25\nspeed 812.5": "speed ",
    "speed 790\nspeed 81": "speed ",
    "batch 8\nspeed 81": "speed ",
    "loss 1.50e-05\nloss 1.25": "loss ",
    "[rank0]: speed 790.25\n[rank0]: speed 81": "speed ",
    "name,value\nheron,790.25\nwren,81": "",
    "name,value\nheron,79.5%\nwren,81.5": "",
    "name,value\na,1.250\nb,1.500\nc,1.750\nd,1.2": "",
    "| a | b |\n|-|-|\n\n| x | y | z |\n|-|-|-|\n| 1 | 2 | 3.5": "| 1 | 2 | ",
    "name,time,rate\nheron,2.5,32": "",
    "| name | rate |\n|---|---|\n| heron | 79.5 |\n| wren | 8": "| wren | ",
}


@pytest.mark.parametrize("text", WHOLE.values(), ids=WHOLE)
def test_a_whole_line_is_read_with_no_warning(text):
    document = Document.of(text)
    assert ([line for _, line in document.lines()], document.warnings) == (text.split("\n"), [])


@pytest.mark.parametrize(("text", "left"), CUT.items())
def test_a_number_that_may_have_lost_digits_reaches_no_format(text, left):
    document = Document.of(text)
    assert list(document.lines())[-1][1] == list(document.blocks())[-1][1] == left
    assert [notice.line for notice in document.warnings] == [text.count("\n") + 1]


@pytest.mark.parametrize("text", CUT)
def test_ending_the_line_settles_the_doubt(text):
    document = Document.of(f"{text}\n")
    assert (list(document.raw_lines())[-1][1], document.warnings) == (text.rpartition("\n")[2], [])


@pytest.mark.parametrize(
    ("text", "torn"), [("a\nb 1.5 m", 2), ("a\nb 1.5 ms\n", None), ("a\r\nb 1.5 ms\r", None), ("a", 1), ("", None)]
)
def test_only_a_last_line_with_no_end_is_torn(text, torn):
    assert Document.of(text).torn_line == torn
