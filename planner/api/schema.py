"""Gives every operation of the OpenAPI schema a summary, and says which role it needs."""

import re
from typing import Any

from drf_spectacular import openapi
from drf_spectacular.plumbing import get_doc

from planner.accounts.access import needed_role

_VERBS = {"GET": "Get", "POST": "Add", "PUT": "Replace", "PATCH": "Change", "DELETE": "Delete"}


class AutoSchema(openapi.AutoSchema):
    def get_summary(self) -> str:
        """The docstring's first sentence or, where several methods share one docstring, a verb and the path's noun."""
        text = " ".join(self.get_description().split())
        is_list = self.method == "GET" and not self.path.endswith("}/")
        if is_list or text != " ".join(get_doc(type(self.view)).split()):
            return re.split(r"\.(?: |$)|(?<=\?) ", text)[0]
        noun = re.findall(r"/([-\w]+)(?=/)", self.path)[-1].removesuffix("s")
        return f"{_VERBS[self.method]} a {noun}"

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        if operation := super().get_operation(*args, **kwargs):
            role = f"Needs the {needed_role(self.view, self.method)} role."
            operation["description"] = f"{operation.get('description', '')}\n\n{role}".strip()
        return operation
