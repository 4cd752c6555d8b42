"""The order in which a long pass takes files."""

from stilltrue.citations import order
from stilltrue.git import Checkout, WorkTree


def test_files_go_by_folder_and_copies_come_together(repo):
    sizes = {"c/one.py": 101, "b/two.py": 300, "b/one.py": 100, "a/two.py": 100, "a/one.py": 100}
    for path, size in sizes.items():
        repo.write(path, "#" * size)
    paths = [*sizes, "gone.py", "a/one.py", ""]
    turns = order.by_file(WorkTree(Checkout.find(str(repo.path))), paths)
    assert [at for _, at in turns] == [7, 4, 6, 2, 0, 3, 1, 5]
    assert [file for file, _ in turns] == ["", *["a/one.py"] * 4, "a/two.py", "b/two.py", "gone.py"]
