import pytest

from pywebmcp.core.words import consequence_of, resembles


@pytest.mark.parametrize(
    "label",
    ["Pay now", "Place your order", "Order", "Buy", "Transfer $40", "Yes, delete", "Close my account", "결제하기", "주문하기", "송금", "계정 삭제", "Löschen"],
)  # fmt: skip
def test_labels_that_pay_or_delete(label):
    assert consequence_of(label)


@pytest.mark.parametrize(
    "label",
    ["Save", "Search", "Orders", "Order history", "Sort order", "Payment methods", "Transfer history", "Deleted items", "주문 내역", "결제 수단", "저장"],
)  # fmt: skip
def test_ordinary_labels(label):
    assert not consequence_of(label)


def test_a_link_is_mostly_a_title():
    assert consequence_of("Delete", link=True) and consequence_of("댓글 삭제", link=True)
    assert not consequence_of("How to delete", link=True)


def test_what_resembles_a_tool():
    assert all(resembles("delete_account", said) for said in ("Remove me", "회원 탈퇴", "DELETE /me"))
    assert resembles("archiveOrder", "POST /orders/1/archive")
    assert not resembles("delete_account", "Save account POST /account")
