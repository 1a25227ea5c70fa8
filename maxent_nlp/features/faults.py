"""Limits that a template runs into on some text, reported at that template."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from maxent_nlp.errors import TemplateError
from maxent_nlp.features.expressions import MOST_ELEMENTS
from maxent_nlp.features.families import MOST_COMBINATIONS
from maxent_nlp.features.places import TooManyElements
from maxent_nlp.templates.messages import fault
from maxent_nlp.templates.schema import Template

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def blamed_on(template: Template, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **options)
        except TooManyElements:
            cause = (
                f"this is past the limit of {MOST_COMBINATIONS:,} features in a family, "
                f"or of {MOST_ELEMENTS:,} slice elements tested at once"
            )
            raise TemplateError(fault(template, None, cause, "Use shorter slices, or fewer of them.")) from None
        except TimeoutError:
            hint = "Avoid a repeat inside a repeat, such as (a+)+."
            raise TemplateError(fault(template, None, "the regular expression takes too long", hint)) from None

    return guarded
