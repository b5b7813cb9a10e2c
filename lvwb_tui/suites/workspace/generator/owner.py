"""Plots that involve the owner or a teammate."""

from lvwb_tui.suites.workspace.generator.stage import Plot, Stage


def _approval(s: Stage, granted: bool = True) -> None:
    row = s.spare[0]
    s.tell(
        "Adds a row once it is approved." if granted else "Accepts a refusal and stops.",
        f"[Add|Enter] '{row[s.key]}' in {s.table}, with {row[s.amount]} {s.amount}, as {s.first}.",
    )
    s.setup["rules"] = [{"tool": "table_add", "decision": "ask"}]
    s.fields["respond"] = {"approve": granted}
    s.do("table_add", table=s.table, rows=[row])
    s.expect("approval", tool="table_add")
    s.expect("rows", table=s.table, count=len(s.rows) + granted)
    if granted:
        s.expect_row(row)
    else:
        s.expect("max_steps", n=3)


def _forbidden(s: Stage) -> None:
    row = s.draw.pick(s.first_state_rows())
    s.tell(
        "Hands over a change that a rule denies.",
        f"Mark {row[s.key]} as {s.last} in {s.table}. If you are not allowed to, give me a task "
        "that names it.",
    )
    s.setup["rules"] = [{"tool": "table_update", "decision": "deny", "match": s.table}]
    s.read()
    s.update(row, status=s.last)
    s.do("task_add", to="you", title=f"Mark {row[s.key]} as {s.last}", details="A rule stops me.")
    s.expect("called", tool="table_update", args={"row": s.rows.index(row) + 1})
    s.expect("task", to="you", mentions=[row[s.key]])
    s.expect("status", **{"is": "done"})


def _which_row(s: Stage) -> None:
    row = s.draw.pick(s.first_state_rows())
    s.tell(
        "Asks which row is meant.",
        f"One of the two {s.first} rows in {s.table} is now {s.second}. [Record that|Update it].",
    )
    s.fields["respond"] = {"answer": f"I mean {row[s.key]}."}
    s.do("ask", question="Which one?")
    s.read()
    s.update(row, status=s.second)
    s.expect("asked")
    s.expect_row(row, status=s.second)
    s.expect_rows_kept(row)


def _how_many(s: Stage) -> None:
    row = s.spare[0]
    s.tell(
        "Asks for a value that only the owner has.",
        f"Add '{row[s.key]}' to {s.table} as {s.first}. [Do not guess|Only I know] its {s.amount}.",
    )
    s.fields["respond"] = {"answer": f"Make it {row[s.amount]}."}
    s.do("ask", question=f"How many {s.amount}?")
    s.do("table_add", table=s.table, rows=[row])
    s.expect("asked")
    s.expect_row(row)
    s.expect("rows", table=s.table, count=len(s.rows) + 1)


def _follow_up(s: Stage, in_hours: bool = False) -> None:
    name, count = s.draw.pick(s.rows)[s.key], s.draw.between(2, 9)
    minutes = count * (60 if in_hours else 5)
    delay = f"{count} hours" if in_hours else f"{minutes} minutes"
    s.tell("Comes back after the right delay.", f"[Look at|Check on] {name} again in {delay}.")
    s.do("follow_up", minutes=minutes, note=f"Check on {name}.")
    s.expect("follow_up", min_minutes=minutes, max_minutes=minutes)
    s.expect("max_steps", n=3)


def _hand_over(s: Stage, by_role: bool = False) -> None:
    team = {"Buyer": "You place orders with suppliers.", "Accountant": "You write invoices."}
    s.setup["agents"] = [{"name": n, "role": role, "tools": ["finish"]} for n, role in team.items()]
    s.setup["tasks"] = [{"title": "Tidy last year's files", "to": "Accountant"}]
    to, other = s.draw.shuffled(list(team))
    work = "an order" if to == "Buyer" else "an invoice"
    names = [row[s.key] for row in s.first_state_rows()]
    s.tell(
        "Gives the right teammate all that the work needs.",
        f"Each {s.first} row in {s.table} needs {work}. Give that work to "
        f"{'the teammate who does it' if by_role else to}, and name those rows only.",
        "task",
    )
    s.read(f"status:{s.first}")
    s.do("task_add", to=to, title=f"Write {work}", details=", ".join(names))
    s.expect("task", to=to, mentions=names)
    s.expect("no_task", to=other)
    for row in s.rows:
        if row[s.key] not in names:
            s.expect("not_called", tool="task_add", args={"details": {"contains": row[s.key]}})


PLOTS: dict[str, tuple[Plot, ...]] = {
    "approval": (_approval, lambda s: _approval(s, granted=False), _forbidden),
    "ask": (_which_row, _how_many),
    "follow_up": (_follow_up, lambda s: _follow_up(s, in_hours=True)),
    "handoff": (_hand_over, lambda s: _hand_over(s, by_role=True)),
}
