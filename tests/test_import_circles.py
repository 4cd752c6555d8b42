"""No module imports itself through others, not even by a late import or one that is only for types."""

from graphlib import TopologicalSorter

import grimp


def test_imports_form_no_circle():
    graph = grimp.build_graph("stilltrue", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A circle raises CycleError, which lists its modules.
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("stilltrue.errors") < order.index("stilltrue.cli")
