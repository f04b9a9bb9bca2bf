import base64
import io

from PIL import Image

from workbench.core import views
from workbench.widgets.rows.diffs import diff_lines
from workbench.widgets.rows.views import view_lines

HUNKS = "@@ -1,5 +1,5 @@\n a\n b\n-c\n+C\n d\n e\n@@ -20,1 +20,2 @@\n x\n+y\n\\ No newline at end of file\n"


def texts(lines):
    return [line.strip.text.rstrip() for line in lines]


def test_a_diff_at_a_glance_keeps_one_line_around_each_change_and_leads_to_the_first(palette):
    lines = list(diff_lines(views.FileDiff("a.txt", HUNKS, 2, 1), 40, palette, glance=True))
    assert texts(lines) == [
        "a.txt +2 −1",
        " 2   b",
        " 3 - c",
        " 3 + C",
        " 4   d",
        " ⋮",
        "20   x",
        "21 + y",
        "\\ No newline at end of file",
    ]
    assert lines[0].target == views.Location("a.txt", 3)


def test_code_is_numbered_and_its_marked_line_can_be_opened(palette):
    lines = list(
        view_lines([views.CodeView("a = 1\nb = 2", "a.py", first_line=9, marked_line=10)], 40, palette)
    )
    assert texts(lines) == [" 9  a = 1", "10▶ b = 2"]
    assert [line.target for line in lines] == [None, views.Location("a.py", 10)]


def test_a_table_cuts_its_first_columns_and_wraps_its_last(palette):
    table = views.TableView(("Name", "Why"), (("n" * 40, "one two three four five"),))
    assert texts(view_lines([table], 30, palette)) == [
        "Name            Why",
        "nnnnnnnnnnnnn…  one two three",
        "                four five",
    ]


def test_locations_and_the_to_do_list(palette):
    places = views.LocationsView((views.Location("a.py", 4, "total = 1"), views.Location("b.py", 1)))
    todo = views.TodoView((views.TodoItem("Look", "done"), views.TodoItem("Mend", "doing")))
    lines = list(view_lines([places, todo], 40, palette))
    assert texts(lines) == ["a.py:4  total = 1", "b.py", "● Look", "◐ Mend"]
    assert lines[0].target == places.locations[0]


def test_an_image_is_drawn_in_colour_or_in_shades_and_a_broken_one_says_so(palette):
    Image.new("RGB", (4, 4), "white").save(data := io.BytesIO(), "PNG")
    image = views.ImageView(media_type="image/png", data=base64.b64encode(data.getvalue()).decode())
    assert texts(view_lines([image], 40, palette)) == ["▀▀▀▀", "▀▀▀▀", "image/png, 4×4"]
    palette.colourless = True
    assert texts(view_lines([image], 40, palette)) == ["████", "████", "image/png, 4×4"]
    broken = views.ImageView(media_type="image/png", data="AAAA")
    assert texts(view_lines([broken], 40, palette)) == ["image/png that cannot be shown"]
