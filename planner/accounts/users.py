"""Adding, changing and removing people. There is always an active admin left."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet

from planner.accounts import audit
from planner.accounts.models import Identity, Role, User
from planner.kube.errors import InputError


def people() -> QuerySet[User]:
    return User.objects.filter(is_service=False)


def folded(name: str) -> str:
    return User.normalize_username(name).casefold()


def named(name: str) -> User | None:
    """The person with this name, in any case. Older databases may hold both Vera and vera, so an exact match wins."""
    if exact := people().filter(username=name).first():
        return exact
    wanted = folded(name)
    # SQLite ignores the case of ASCII letters only.
    alike = [other for other in people().values_list("username", flat=True) if folded(other) == wanted]
    return people().filter(username__in=alike).first()


def create(username: str, role: str, *, by: User | None, password: str = "", is_active: bool = True) -> User:
    """Without a password, the user signs in by link or through the proxy."""
    user = User(username=User.normalize_username(username), role=role, is_active=is_active)
    _set_password(user, password)
    try:
        user.clean_fields()
        with transaction.atomic():
            locked_admins()
            if namesake := named(user.username):
                raise InputError(f"This name is taken by {namesake}.", field="username")
            user.save()
            audit.record(by, "created user", user, role)
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise InputError(" ".join(messages), field=field) from None
    except IntegrityError:
        raise InputError("This name is taken.", field="username") from None
    return user


@transaction.atomic
def update(
    user: User, *, by: User | None, role: str | None = None, is_active: bool | None = None, password: str = ""
) -> None:
    """Without `by` it is the identity provider's word, which holds even for the last admin."""
    if password and user.signs_on:
        raise InputError(f"{user} signs in through the identity provider, and has no password here.", field="password")
    if by and role not in (None, user.role) and user.signs_on:
        raise InputError(f"The role of {user} comes from their groups at the identity provider.", field="role")
    changes: dict[str, str] = {}
    if by and (role not in (None, Role.ADMIN) or is_active is False):
        _keep_an_admin(user)
    if role is not None and role != user.role:
        changes["role"], user.role = f"role {user.role} to {role}", role
    if is_active is not None and is_active != user.is_active:
        changes["is_active"] = "activated" if is_active else "deactivated"
        user.is_active = is_active
        if by:  # it is an admin's word from here on, which rejoining a group does not undo
            Identity.objects.filter(user=user).update(left_groups=False)
    if password:
        _set_password(user, password)
        user.sign_in_links.all().delete()
        changes["password"] = "new password"
    if not user.is_active:
        sign_out(user)
    if not (user.is_active and user.role == Role.ADMIN):
        user.made_links.all().delete()
    if changes:
        user.save(update_fields=list(changes))
        audit.record(by, "changed user", user, ", ".join(changes.values()))


@transaction.atomic
def delete(user: User, *, by: User) -> None:
    _keep_an_admin(user)
    audit.record(by, "deleted user", user)
    user.delete()


def sign_out(user: User) -> None:
    """End the user's sessions and sign-in links for good."""
    user.sign_in_links.all().delete()
    User.objects.filter(pk=user.pk).update(session_epoch=F("session_epoch") + 1)
    user.refresh_from_db(fields=["session_epoch"])


def locked_admins() -> list[User]:
    """Changes to users take turns by this lock, or two admins could demote each other at the same moment."""
    return list(people().filter(role=Role.ADMIN, is_active=True).select_for_update())


def _keep_an_admin(leaving: User) -> None:
    if locked_admins() == [leaving]:
        raise InputError(f"{leaving} is the only admin. Make someone else an admin first.")


def _set_password(user: User, password: str) -> None:
    if password:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise InputError(" ".join(error.messages), field="password") from None
    user.set_password(password or None)
