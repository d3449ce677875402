"""Blind listening studies: serve pieces, keep the answers, and report on them."""

from ritornello.study.answers import Answer, read_answers
from ritornello.study.design import Design
from ritornello.study.server import StudyServer
from ritornello.study.trials import Study

__all__ = ["Answer", "Design", "Study", "StudyServer", "read_answers"]
