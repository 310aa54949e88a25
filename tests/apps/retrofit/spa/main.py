"""A to-do API with a bearer-token login. It knows nothing of pywebmcp."""

import os
from secrets import token_urlsafe
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import OAuth2PasswordBearer
from sqlmodel import Field, Session, SQLModel, create_engine, select

FRONT_END = os.environ["FRONT_END"]
engine = create_engine("sqlite:///db.sqlite3")


class Login(SQLModel):
    name: str
    password: str


class User(Login, table=True):
    id: int | None = Field(default=None, primary_key=True)
    is_admin: bool = False
    token: str | None = None


class NewItem(SQLModel):
    title: str = Field(min_length=1)


class ItemChange(SQLModel):
    title: str | None = None
    done: bool | None = None


class Item(NewItem, table=True):
    id: int | None = Field(default=None, primary_key=True)
    done: bool = False
    owner_id: int = Field(foreign_key="user.id")


def get_db():
    with Session(engine) as db:
        yield db


Database = Annotated[Session, Depends(get_db)]


def current_user(db: Database, token: Annotated[str, Depends(OAuth2PasswordBearer("/api/login"))]) -> User:
    if user := db.exec(select(User).where(User.token == token)).first():
        return user
    raise HTTPException(401, "Sign in again.")


CurrentUser = Annotated[User, Depends(current_user)]


def own_item(id: int, db: Database, user: CurrentUser) -> Item:
    if not (item := db.get(Item, id)):
        raise HTTPException(404, "There is no such item.")
    if item.owner_id != user.id:
        raise HTTPException(403, "This item is not yours.")
    return item


def saved(db, row):
    db.add(row)
    db.commit()
    db.refresh(row)
    return row


SQLModel.metadata.create_all(engine)
app = FastAPI()
app.add_middleware(
    CORSMiddleware,
    allow_origins=[FRONT_END],
    allow_methods=["*"],
    allow_headers=["Authorization"],
    expose_headers=["X-Total-Count"],
)


@app.post("/api/login")
def login(sent: Login, db: Database) -> str:
    if not (user := db.exec(select(User).filter_by(**sent.model_dump())).first()):
        raise HTTPException(401, "Wrong name or password.")
    user.token = token_urlsafe()
    return saved(db, user).token


@app.get("/api/items")
def list_items(db: Database, user: CurrentUser) -> list[Item]:
    """List your items."""
    return db.exec(select(Item).where(Item.owner_id == user.id)).all()


@app.post("/api/items")
def create_item(item: NewItem, db: Database, user: CurrentUser) -> Item:
    """Add an item."""
    return saved(db, Item(title=item.title, owner_id=user.id))


@app.patch("/api/items/{id}")
def update_item(change: ItemChange, item: Annotated[Item, Depends(own_item)], db: Database) -> Item:
    """Rename an item, or mark it as done."""
    return saved(db, item.sqlmodel_update(change.model_dump(exclude_unset=True)))


@app.delete("/api/items/{id}", status_code=204)
def delete_item(item: Annotated[Item, Depends(own_item)], db: Database) -> None:
    """Delete an item."""
    db.delete(item)
    db.commit()


@app.put("/api/admins/{name}")
def make_admin(name: str, db: Database, user: CurrentUser) -> bool:
    """Make a user an administrator."""
    if not user.is_admin:
        raise HTTPException(403, "Only an administrator may do this.")
    promoted = db.exec(select(User).where(User.name == name)).one()
    promoted.is_admin = True
    return saved(db, promoted).is_admin
