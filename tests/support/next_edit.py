import re

from tests.support.model import say


def part(request, name):
    return re.search(rf"<\|{name}\|>\n(.*)\n<\|/{name}\|>", request["messages"][0]["content"], re.DOTALL)[1]


def tagged(region):
    return f"<|editable_region|>\n{region}\n<|/editable_region|>"


def rewriting(old="", new="", **options):
    """A model that answers with the region, `old` replaced. `¦` stands for the cursor."""

    def answer(request):
        region = part(request, "editable_region").replace("<|cursor|>", "¦")
        return say(tagged(region.replace(old, new).replace("¦", "")), **options)

    return answer
