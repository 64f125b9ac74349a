"""Traces as spreadsheets and queries save them."""

import gzip

import pytest

from planner.kube.errors import InputError
from planner.sources.inputs import NamedBytes
from planner.sources.traces.jobs import read_trace, trace_text
from tests.replay.replaying import ONE_NODE


def jobs(text):
    return [job[1:] for job in read_trace(text).jobs]


def column(title, *cells, separator=","):
    """The values of one column, in a trace that has little else."""
    name = title.split()[0]
    others = [each for each in ("name", "submit", "duration") if each != name]
    lines = [[*others, title], *([*"1" * len(others), f'"{cell}"'] for cell in cells)]
    return [getattr(job, name) for job in read_trace("\n".join(map(separator.join, lines))).jobs]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + ONE_NODE.replace(",", ";").replace("name;submit", "Name;SUBMIT") + ";;;;;;\n",
        ONE_NODE.replace(",", "\t").replace("\n", "\r\n"),
        ONE_NODE.replace("\n", "\r"),
        "Jobs of Q3, by name\nexported today\n\n" + ONE_NODE.replace("\nthird", "\n\n,,,\nthird"),
        "sep=;\n" + ONE_NODE.replace(",", " ; "),
        ONE_NODE.replace("name,submit,duration", "Job name,Submitted at,Duration (s)") + "Total,,230,4,16,,24\n",
        ONE_NODE.replace(",", " | ").replace("gpus\n", "gpus\n-----+-----\n") + "(4 rows)\n",
        ONE_NODE.replace("\nthird", "\nname,submit,duration,pods,cpu,memory,gpus\nthird"),
        "```csv\n" + ONE_NODE.replace("first", "\x1b[32mfirst\x1b[0m") + "```\n",
        ONE_NODE.replace(
            "duration,pods,cpu,memory,gpus", "duration_s,pods,CPU (per pod),memory_gib,GPUs per pod"
        ).replace("Gi,", ","),
        ONE_NODE.replace(",1,4,", ",1.0,4.00,"),
    ],
)
def test_every_way_of_saving_gives_the_same_jobs(saved):
    assert jobs(saved) == jobs(ONE_NODE)


def test_a_file_may_be_in_utf16_or_compressed_but_is_no_workbook():
    for data in (ONE_NODE.encode("utf-16"), gzip.compress(ONE_NODE.encode())):
        assert jobs(trace_text(NamedBytes("jobs.csv", data))) == jobs(ONE_NODE)
    with pytest.raises(InputError, match="save the sheet as CSV"):
        trace_text(NamedBytes("jobs.xlsx", b"PK\x03\x04"))


@pytest.mark.parametrize(
    "cells",
    [
        ("2026-01-02T10:00:00Z", "2026-01-13T12:30:00+01:00"),
        ("2026-01-02 10:00", "2026-01-13 11:30:00"),
        ("02/01/2026 10:00", "13/01/2026 11:30"),
        ("1/2/26 10:00 AM", "1/13/26 11:30 AM"),
        ("02.01.2026 10:00", "13.01.2026 11:30"),
        ("2 Jan 2026 10:00", "January 13, 2026 11:30 am"),
        ("2026/01/02 10:00", "2026/01/13 11:30"),
        ("1767348000", "1768303800"),
    ],
)
def test_dates_in_any_spelling(cells):
    assert column("submit", *cells) == [0, 11 * 86_400 + 5_400]


def test_lengths_amounts_and_numbers():
    lengths = "5400", "90m", "1.5h", "1h 30m", "1:30:00", "0-01:30:00", "PT1H30M", "90 minutes", "5 400", "5,400.0"
    assert set(column("duration", *lengths)) == {5400}
    assert column("duration (h)", "1,5", "2", separator=";") == [5400, 7200]
    assert column("duration", "1.234", "2,5", separator=";") == [1234, 2.5]
    assert column("memory", "16Gi", "16 GiB", "16 GB", "17179869184") == ["16Gi", "16Gi", "15625000Ki", "16Gi"]
    assert column("memory (GiB)", "0.5") == ["512Mi"]
    assert column("cpu", "0.5", "500m", "2 cores", "N/A") == ["500m", "500m", "2", ""]
    assert column("priority", "1,000", "-5", "(5)", "") == [1000, -5, -5, None]


@pytest.mark.parametrize(
    ("title", "cells", "message"),
    [
        ("submit", ["01/02/2026 10:00"], "line 2: submit: '01/02/2026 10:00' is ambiguous: the day or the month"),
        ("submit", ["13/01/2026", "01/13/2026"], "the column has both orders"),
        ("submit", ["2026-01-02T10:00Z", "2026-01-02T11:00"], "line 3: .* some of the dates have a time zone"),
        ("submit", ["2 Jan 2026 10:00 IST"], "write its time zone as an offset"),
        ("submit", ["Jan 2 10:00"], "lacks its year"),
        ("submit", ["46024.4167"], "a date that lost its format"),
        ("submit", ["1767348000000"], "too large for seconds"),
        ("submit", ["0", "1O"], "line 3: submit: '1O'"),
        ("submit", ["2026-01-02", "10"], "line 3: submit: '10' is no date"),
        ("duration", ["1:30"], "ambiguous, being hours or minutes"),
        ("duration", ["1,234"], "1,234 is ambiguous"),
        ("duration", ["5", ""], "line 3: duration: is empty"),
        ("duration", ["-5"], "not between 0 seconds"),
        ("memory", ["16"], "would be bytes; write 16Gi"),
        ("gpus", ["0.5"], "not a whole number"),
        ("pods", ["0"], "not a whole number from 1"),
        ("namespace", ["a b"], "line 2: namespace"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_place(title, cells, message):
    with pytest.raises(InputError, match=message):
        column(title, *cells)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it has no header"),
        ("name,submit\na,1", "its header lacks duration"),
        ("name,submit,duration\n", "no jobs below it"),
        ("name,submit,duration,gpu,gpus\na,1,1,1,1", "'gpu' and 'gpus' are both the column gpus"),
        ("name,submit,duration\na,1,1,5", "line 2: has 4 cells"),
    ],
)
def test_a_table_that_is_no_trace(text, message):
    with pytest.raises(InputError, match=message):
        read_trace(text)
