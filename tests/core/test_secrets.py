import pytest

from pywebmcp.core.outcome import Refusal
from pywebmcp.core.secrets import MASK, Secrets, is_secret_name

BANK, SHOP = "https://bank.example", "https://shop.example"


@pytest.mark.parametrize(
    "name",
    [
        "newPassword",
        "user_pw",
        "userPin",
        "cvc",
        "card-number",
        "access_token",
        "apiKey",
        "client_secret",
        "비밀번호",
        *("PIN (4 digits)", "Token (required)", "Client secret (keep safe)", "Recovery code", "2FA code"),
        *("Authentication code", "Social Security Number", "Seed phrase", "Passwort", "Password for Mina"),
        *("password_confirmation", "user[password]", "passwordInput", "db_pass", "github_token"),
    ],
)
def test_names_of_secrets(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "page_token",
        "nextPageToken",
        "max_tokens",
        "passengers",
        "shipping",
        "session",
        "code",
        "password_hint",
        *("credit_card_amount", "Credit card limit", "Password expiry days", "Search passwords"),
        *("API key description", "Cost per token", "Design token", "Mountain pass"),
    ],
)
def test_ordinary_names(name):
    assert not is_secret_name(name)


@pytest.fixture
def secrets():
    secrets = Secrets()
    for name, value in {"pin": "1234", "p": "admin", "w": "hunter 2&한", "card": "4111111111111111"}.items():
        secrets.learn(value, BANK, name)
    for value in ("administrator", "12/2027", "1500.00"):
        secrets.learn(value, BANK)
    secrets.learn_input({"page_token": "chapter-2"}, BANK)
    return secrets


@pytest.mark.parametrize(
    "text",
    [
        "Balance: 51234",
        "Order 1234",
        "/admin/users/?id=1234",
        "Hello admin",
        "xhunter 2&한",
        "0.4111111111111111",
        "chapter-2",
        "Ask the administrator by 12/2027 about 1500.00",
        "/?code=US&session=morning and ?code=python",
        "https://bob@host/repo.git",
        pytest.param("k=1;" * 50_000, id="many parameters"),
        pytest.param("?" + "a=?k=%2520;" * 5_000, id="nested parameters"),
    ],
)
def test_other_text_is_exact(secrets, text):
    assert secrets.hide(text, BANK) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("You typed hunter 2&한.", f"You typed {MASK}."),
        ("Card 4111 1111 1111 1111", f"Card {MASK}"),
        ("/in?u=admin&p=admin&pin=1234", f"/in?u=admin&p={MASK}&pin={MASK}"),
        ("/in?any=hunter+2%26%ED%95%9C", f"/in?any={MASK}"),
        (
            "/?code=4f9a07c2&session=AbCdEfGhIjKl&jwt=c#access_token=d",
            f"/?code={MASK}&session={MASK}&jwt={MASK}#access_token={MASK}",
        ),
        ("/?next=%2Fback%3Fcode%3D4f9a07c2&n=1", f"/?next={MASK}&n=1"),
        ("/?next=/back?token=a&n=1", f"/?next=/back?token={MASK}&n=1"),
        ("https://bob:pw@host/", f"https://bob:{MASK}@host/"),
        ("/cart;jsessionid=a", f"/cart;jsessionid={MASK}"),
    ],
)
def test_a_secret_is_masked_where_it_is_one(secrets, text, masked):
    assert secrets.hide(text, BANK) == masked


def test_another_origins_text_is_exact(secrets):
    assert secrets.hide("hunter 2&한 at /?p=admin", SHOP) == "hunter 2&한 at /?p=admin"


@pytest.mark.parametrize(
    "input", [{"a": MASK}, {"a": [f"/x?code={MASK}"]}, {"note": f"It was {MASK}, I think"}]
)
def test_masked_text_is_no_input(secrets, input):
    with pytest.raises(Refusal):
        secrets.refuse_masked(input, BANK)
    secrets.refuse_masked({"rule": "*" * 20, "text": f"Title\n{MASK}\nbody"}, BANK)


def test_the_work_does_not_grow_with_the_secrets(secrets):
    class Counting(dict):
        looks = 0

        def get(self, key):
            Counting.looks += 1
            return super().get(key)

    for n in range(10_000):
        secrets.learn(f"token-{n:08}", BANK)
    known = secrets._known[BANK]
    known.values = Counting(known.values)
    assert secrets.hide("token-00000007 and token-x", BANK) == f"{MASK} and token-x"
    assert Counting.looks <= 4
