import pytest

from pywebmcp.core.permissions_policy import Level, denial

TOP, OTHER = "https://top.example", "https://a.other.example"


@pytest.mark.parametrize(
    ("header", "allowed"),
    [
        ("camera=()", True),
        ("tools=()", False),
        ("camera=*, tools=();report-to=x", False),
        ("tools=self", True),
        ("tools=*", True),
        (f'tools=("{TOP}")', True),
        (f'tools=("{OTHER}")', False),
        ("mytools=()", True),
    ],
)
def test_a_pages_own_header(header, allowed):
    assert (denial([Level(TOP, {"permissions-policy": header})]) is None) == allowed


@pytest.mark.parametrize(
    ("header", "allow", "source", "allowed"),
    [
        ("", "", OTHER, False),
        ("", "camera; tools", OTHER, True),
        ("", "tools", "https://redirected.example", False),
        ("", "tools *", "https://redirected.example", True),
        ("", f"tools {OTHER}/", TOP, True),
        ("", "tools 'none'", OTHER, False),
        ("", "tools 'self'", OTHER, False),
        ("tools=(self)", "tools", OTHER, False),
        ('tools=(self "https://*.other.example")', "tools", OTHER, True),
        (f'tools=("{OTHER}")', "tools", OTHER, False),
    ],
)
def test_a_frame_needs_its_parents_leave(header, allow, source, allowed):
    chain = [Level(TOP, {"permissions-policy": header}), Level(OTHER, {}, allow, source)]
    assert (denial(chain) is None) == allowed
    assert (denial([*chain, Level(OTHER)]) is None) == allowed
