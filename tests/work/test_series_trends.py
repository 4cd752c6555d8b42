import stilltrue
from stilltrue.work.series import api


def test_a_plot_keeps_the_spike_of_a_dense_series(repo):
    rows = "".join(f"{1_900_000_000 + 3600 * n},{99 if n == 777 else 1}\n" for n in range(2000))
    with stilltrue.open(repo.path) as opened:
        opened.series.import_file("build", repo.write("times.csv", f"date,value\n{rows}"))
        plot = api.plot(opened.series, "build")
    assert len(plot.points) <= 500
    assert max(point.value for point in plot.points) == 99 <= plot.ticks[-1]
    assert (list(plot.averages), plot.labels[-1]) == (["7d", "30d"], "100")
