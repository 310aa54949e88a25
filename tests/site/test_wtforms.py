"""Existing WTForms forms as tools. tests/apps/retrofit/test_flask_login.py submits them in a browser."""

import json
import re

import pytest
from werkzeug.datastructures import MultiDict
from wtforms import FieldList, Form, FormField, HiddenField, StringField
from wtforms.validators import DataRequired

from pywebmcp import ConfigError
from pywebmcp.site.wtforms import ToolFormMixin, tool_form


class Address(Form):
    city = StringField(validators=[DataRequired("Which city?")])


class Fields(Form):
    email = StringField(description="Where we <em>reply</em> &amp; nothing else.")
    secret = HiddenField(description="Ours.")
    address = FormField(Address)
    tags = FieldList(StringField(validators=[DataRequired("</script>")]), min_entries=1)


@tool_form("contact", 'Write "now".', autosubmit=True)
class Decorated(Fields):
    class Meta:
        own = True


class Mixed(ToolFormMixin, Fields):
    tool_name, tool_description, tool_autosubmit = "contact", 'Write "now".', True


def linked(html):
    return json.loads(re.search(">(.*?)</script>", html)[1])


@pytest.mark.parametrize("kind", [Decorated, Mixed])
def test_attributes_descriptions_errors_and_result(kind):
    form = kind(MultiDict({"email": "a"}))
    assert form.tool_attrs == 'toolname="contact" tooldescription="Write &quot;now&quot;." toolautosubmit'
    assert 'toolparamdescription="Where we reply &amp; nothing else."' in form.email()
    assert "toolparamdescription" not in form.secret() and form.tool_errors == ""
    form.validate()
    assert linked(form.tool_errors)["error"] == {"address-city": ["Which city?"], "tags-0": ["</script>"]}
    assert linked(kind.tool_result({"ticket": 7}))["result"] == {"ticket": 7}


def test_the_decorator_keeps_the_forms_meta_and_refuses_mistakes():
    assert Decorated().meta.own and not hasattr(Fields, "tool_attrs")
    with pytest.raises(ConfigError, match="needs a name"):
        tool_form("two words", "Write.")
    with pytest.raises(ConfigError, match="consequential"):
        tool_form("pay", "Pay.", autosubmit=True, consequential=True)
