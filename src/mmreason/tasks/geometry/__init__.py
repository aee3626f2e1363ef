"""Plane geometry: from a problem's text and clauses to a solution program and its answer."""

from mmreason.tasks.geometry.executor import execute
from mmreason.tasks.geometry.program import ProgramError
from mmreason.tasks.geometry.verifier import verify

__all__ = ["ProgramError", "execute", "verify"]
