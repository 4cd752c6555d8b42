"""What counts in a notebook, and what is kept of it."""

import json

import pytest

from stilltrue.citations.checker import Checker
from stilltrue.citations.documents import Document
from stilltrue.citations.parsing.stream import Views
from stilltrue.git import File

TRAIN = "%matplotlib inline\nfiles = !ls\ndef train():\n    !nvidia-smi\n    return fit(lr=0.1, name='a')\n"


def notebook(source=TRAIN, run=1, language="python", indent=1, prose="Train the model."):
    output = {"output_type": "stream", "text": [f"patient-{n} eval\n" for n in range(run * 3)]}
    cells = [
        {"cell_type": "markdown", "id": f"m{run}", "metadata": {}, "source": prose},
        {"cell_type": "code", "execution_count": run, "outputs": [output], "source": ["%%bash\n", "ls (\n"]},
        {
            "cell_type": "code",
            "metadata": {"run": run},
            "outputs": [output],
            "source": source.splitlines(True),
        },
    ]
    metadata = {"kernelspec": {"language": language}, "language_info": {"version": f"3.{run}"}}
    return json.dumps({"cells": cells, "metadata": metadata}, indent=indent)


def tokens(text):
    return Document(File("n.ipynb", text.encode())).view("code").tokens


def line_of(text, word):
    return next(number for number, line in enumerate(text.split("\n"), 1) if word in line)


@pytest.mark.parametrize(
    "other",
    [
        notebook(run=4),
        notebook(indent=None),
        "\ufeff" + notebook().replace("\n", "\r\n"),
        notebook(prose="Train the\nmodel."),
        notebook(TRAIN.replace("lr=0.1, name='a')", '\n        lr=0.1,  # tuned\n        name="a",\n    )')),
    ],
    ids=["run again", "minified", "windows", "rewrapped", "reformatted"],
)
def test_these_do_not_count(other):
    assert tokens(other) == tokens(notebook())


@pytest.mark.parametrize(
    ("old", "new"), [("0.1", "0.2"), ("inline", "agg"), ("!ls", "!pwd"), ("ls (", "rm ("), ("Train", "Test")]
)
def test_code_magics_and_prose_count(old, new):
    assert tokens(notebook().replace(old, new)) != tokens(notebook())


def test_another_kernel_is_compared_as_text():
    assert tokens(notebook("x <- 1", language="R")) == tokens(notebook("x  <- 1", run=2, language="R"))
    assert tokens(notebook("x <- 'a'", language="R")) != tokens(notebook('x <- "a"', language="R"))


@pytest.mark.slow
def test_citations_outlast_a_run_and_never_hold_its_outputs(repo):
    repo.write("n.ipynb", notebook())
    repo.commit()
    last = line_of(notebook(), "lr=")
    cites = (
        "n.ipynb",
        "n.ipynb::train",
        f"n.ipynb:{last}",
        f"n.ipynb:{last - 12}-{last}",
        r"absent:*.ipynb::eval|0\.2",
    )
    cited = [repo.cite(each) for each in cites]
    repo.write("n.ipynb", notebook(run=9))
    assert {now().status for now in cited} == {"valid"}
    assert cited[2]().start == line_of(notebook(run=9), "lr=")
    repo.write("n.ipynb", notebook(TRAIN.replace("0.1", "0.2"), run=9))
    for now in cited:
        assert now().status == "changed" and "lr=0.2" in now().diff and "patient" not in now().diff
    assert "\n+\n" not in cited[0]().diff
    assert not any(b"patient" in each.read_bytes() for each in repo.state.glob("*.db*"))


def test_the_plain_text_view_still_has_the_whole_file():
    # Anchors of format 1 on notebooks were taken in this view.
    as_notebook, as_text = (
        Document(File(path, notebook().encode())).view("text") for path in ("n.ipynb", "n.txt")
    )
    assert (as_notebook.tokens, as_notebook.starts) == (as_text.tokens, as_text.starts)


@pytest.mark.parametrize(
    "text", ["", "[]", "<<<<<<< HEAD\npatient", '{"cells": [{"source": [1]}]}', '{"cells": 1}']
)
def test_a_broken_notebook_has_no_code_and_shows_nothing(text):
    document = Document(File("n.ipynb", text.encode()))
    assert document.view("code") is None and not document.screened(document.whole).strip()


@pytest.mark.slow
def test_outputs_may_take_a_notebook_over_the_limit_for_other_files(repo):
    large = notebook().replace("patient-0", "iVBOR" * 2**19)
    repo.write("n.ipynb", notebook())
    cited = [repo.cite("n.ipynb::train"), repo.cite(r"absent:*.ipynb::lr=0\.2")]
    repo.write("n.ipynb", large)
    cited.append(repo.cite("n.ipynb"))
    assert {now().status for now in cited} == {"valid"}
    repo.write("n.ipynb", large.replace("lr=0.1", "lr=0.2"))
    assert {now().status for now in cited} == {"changed"}


def test_what_was_present_in_the_sources_is_not_kept_alive_by_an_output(repo):
    repo.write("n.ipynb", notebook("eval(x)"))
    in_source, in_output = repo.cite("present:*.ipynb::eval"), repo.cite("present:*.ipynb::patient")
    repo.write("n.ipynb", notebook("x"))
    assert (in_source().status, in_output().status) == ("changed", "valid")


@pytest.mark.slow
@pytest.mark.parametrize("committed", ["before", "after", "never"])
def test_a_notebook_that_was_cited_as_plain_text_stops_counting_its_outputs(repo, monkeypatch, committed):
    repo.write("n.ipynb", notebook() if committed == "before" else "{}")
    repo.commit()
    repo.write("n.ipynb", notebook())
    last = line_of(notebook(), "lr=")
    make = Checker.make
    with monkeypatch.context() as patch:
        patch.setattr(Document, "_parsed", Views({}))
        patch.setattr(Checker, "make", lambda self, target, sentence="": make(self, target))
        patch.setattr(Checker, "with_evidence", lambda self, anchor, *_: anchor)
        cited = [repo.cite("n.ipynb"), repo.cite(f"n.ipynb:{last - 12}-{last}")]
    if committed == "never":
        assert {now().status for now in cited} == {"valid"}
    else:
        repo.commit()
    repo.write("n.ipynb", notebook(run=9))
    assert {now().status for now in cited} == {"valid"}
    repo.write("n.ipynb", notebook(TRAIN.replace("0.1", "0.2"), run=9))
    assert all(now().status == "changed" and "patient" not in now().diff for now in cited)
