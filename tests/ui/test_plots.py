"""Where a chart's values fall."""

from planner.web.plots import Axis, Plot


def test_values_rise_from_the_bottom_of_the_view_box():
    plot = Plot(Axis(50, 450, 8), Axis(150, 10, 70))
    assert plot.line([(0, 0), (2, 35), (8, 70)]) == "50.0,150.0 150.0,80.0 450.0,10.0"


def test_an_axis_of_nothing_keeps_zero_at_its_start():
    assert Axis(150, 10, 0).at(0) == 150
