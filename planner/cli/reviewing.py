"""-o markdown and -o junit, for any question."""

from typing import Any

from planner.engine.results import Answer, Options
from planner.questions.record import Question
from planner.render import gate
from planner.render.headlines import outcome_words
from planner.render.review import effects_of, side_lines


def review_text(output: str, question: Question, answer: Any, options: Options, basis: str, link: str) -> str:
    """`basis` is a sentence that says which cluster was asked, and as of when."""
    passes = question.passes(answer)
    simulated = isinstance(answer, Answer)
    own_verdict = getattr(answer, "verdict", "")
    verdict = "fits" if own_verdict and passes else own_verdict
    words = outcome_words(answer) if verdict == own_verdict else ""
    review = gate.Review(
        title=question.title,
        passes=passes,
        verdict=words or question.verdict_words.get(verdict, verdict.replace("-", " ")),
        summary=answer.summary,
        effects=effects_of(answer) if simulated else [],
        table=([], []) if simulated else question.table(answer),
        lines=[*(side_lines(answer) if simulated else ()), basis],
        text=question.text(answer, options),
        warnings=answer.warnings,
        link=link,
    )
    return gate.markdown(review) if output == "markdown" else gate.junit(review)
