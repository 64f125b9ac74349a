"""Every template compiles, also those that only a rare answer includes."""

from django.template.loader import get_template

from tests.support.programs import ROOT


def test_every_template_compiles():
    names = [str(path.relative_to(ROOT / "templates")) for path in (ROOT / "templates").rglob("*.html")]
    assert names and all(map(get_template, names))
