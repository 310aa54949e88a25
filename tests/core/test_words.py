import pytest

from pywebmcp.core.words import Control, consequence_of, resembles


@pytest.mark.parametrize(
    "label",
    ["Pay now", "Place your order", "Order", "Buy", "Transfer $40", "Yes, delete", "Close my account", "결제하기", "주문하기", "송금", "계정 삭제", "Löschen", "Pay $1,249.00 with Visa ending in 4242", "Delete the invoice for Acme Corp dated 3 March 2026", "Complete checkout"],
)  # fmt: skip
def test_labels_that_pay_or_delete(label):
    assert consequence_of(label)


@pytest.mark.parametrize(
    "label",
    ["Save", "Search", "Orders", "Order history", "Sort order", "Payment methods", "Transfer history", "Deleted items", "주문 내역", "결제 수단", "저장", "주문 검색", "Purchase date", "Learn how a team of any size can delete old branches"],
)  # fmt: skip
def test_ordinary_labels(label):
    assert not consequence_of(label)


@pytest.mark.parametrize(
    ("control", "weight"),
    [
        (Control("Delete", link="/items/7/delete/"), "asks"),
        (Control("Permanently delete my account", link="/me?action=delete"), "asks"),
        (Control("댓글 삭제", link="/comment/delete.php?id=7"), "asks"),
        (Control("Delete a branch", link="/docs/delete-a-branch"), "holds"),
        (Control("Order", link="/admin/order/?o=1"), "holds"),
        (Control("Purchase date", link="/purchase/?o=2"), "free"),
        (Control("x", method="delete"), "asks"),
        (Control("", icon="fa fa-trash"), "holds"),
        (Control("Yes, I'm sure", method="post", action="/group/2/delete/"), "asks"),
        (Control("Yes, I'm sure", method="post", choices=["delete_selected"]), "holds"),
        (Control("Go", context=["Delete project?"]), "holds"),
        (Control("Send", method="post", action="/transfer"), "asks"),
        (Control("Search", action="/purchase/", context=["Purchase items"]), "free"),
        (Control("Save", method="post", action="/admin/order/", context=["Purchase items"]), "free"),
        (Control("Save", method="post", action="/purchase/7", choices=["Bank transfer"]), "free"),
        (Control("Remove filter", in_search=True), "holds"),
    ],
)
def test_a_control_is_weighed_with_what_is_around_it(control, weight):
    assert (
        "asks" if control.has_consequence else "holds" if control.may_have_consequence else "free"
    ) == weight


def test_what_resembles_a_tool():
    assert all(resembles("delete_account", said) for said in ("Remove me", "회원 탈퇴", "DELETE /me"))
    assert resembles("archiveOrder", "POST /orders/1/archive")
    assert not any(resembles("delete_account", said) for said in ("Save account", "Remove filter", "Delete"))
