"""Tells a goal that one agent can simply do from one that deserves a plan."""

import re

_LONGEST_SIMPLE_GOAL = 200

_COORDINATION = r"""
    \bfirst\b.*\b(then|next|after|finally|second)\b | [,;.]\s*(and\s+)?then\b | \band\s+then\b
  | \bafter\s+that\b | \b(step|phase|stage)\s*\d | (^|\s)1[.)]\s.*\s2[.)]\s
  | \bin\s+parallel\b | \b(work|working)\s+together\b | \bcollaborat(e|ing)\b | \bcoordinate\b(?!s)
  | \bconcurrently\b | \bas\s+a\s+team\b
  | 首先.*(然后|然後|接着|接著|再|最后|最後) | 先.+(然后|然後|再) | 第[一二三1-3]步 | [①②]
  | 1[、．].*2[、．]
  | 并行|並行|並列|协作|協作|合作|協力|分工
  | まず.*(次に|それから|その後|最後に) | ステップ\s*\d
  | 먼저.*(다음|그리고|후에) | 병렬|협력 | \d\s*단계
"""
# These words ask for an undertaking only where they give an order, not in "Summarise this plan".
_UNDERTAKING = r"""
    (^|[.,;:!?\n]|\b(and|please|to|you|me|us|also|let's|then))\s*
    (build|research|compare|plan|design|develop|implement|investigate|evaluate|refactor|migrate)\b
  | \b(create|make|write|prepare|produce|draft|do|conduct|need|want)\s(\S+\s){0,4}?
    (plan|comparison|research|app|application|website|site|page|report|api|game|strategy)\b
  | 构建|構築|搭建|建立|开发|開發|開発|研究|调研|調研|调查|調査|比较|比較
  | 对比|對比|规划|規劃|计划|計畫|計画|设计|設計
  | 구축|개발|조사|연구|비교|계획
"""
_NEEDS_A_PLAN = re.compile(
    f"{_COORDINATION}|{_UNDERTAKING}", re.IGNORECASE | re.VERBOSE | re.DOTALL
)


def is_simple(goal: str) -> bool:
    goal = goal.strip()
    return len(goal) <= _LONGEST_SIMPLE_GOAL and not _NEEDS_A_PLAN.search(goal)


def headline(goal: str, length: int = 80) -> str:
    """The goal on one short line, for use as a title."""
    line = " ".join(goal[: length * 4].split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
