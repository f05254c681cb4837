"""Seeded random plans, and the odd texts and values that go into them."""

PIECES = [
    *("No", "null", "1.10", "1e5", "007", "tRue", "2024-01-01", "<<:", "<<", "&a", "{{x}}", "---"),
    *"~-#*!|>'\"\\[研🙂",
    *" \t\n\r\0\x1b\x85\xa0\u2028\ufeff",
    "a word or two " * 12,
]


ODD_VALUES = [None, True, -1, 0, 1.5, 1e300, 10**30, "", " ", "x", "\ud800", [], [[]], [None], {}]


def text(rng):
    return "".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 5])))


def free_form(rng):
    return rng.choice([text(rng), 1e-07, 1e22, -0.5, 3, True, None, {text(rng): [text(rng), 2.0]}])


def some(rng, share, **fields):
    return {key: value for key, value in fields.items() if rng.random() < share}


def random_condition(rng, **subject):
    value = rng.choice([text(rng), "7", "true", 7, 1e-07, False])
    return subject | rng.choice([{"is": value}, {"isNot": [value, 1]}, {"above": -0.5}])


def random_tasks(rng, share, depth=0):
    titles = [f"{text(rng)}{number}" for number in range(rng.randint(2, 3))]
    return [
        {"title": title}
        | some(
            rng,
            share,
            description=text(rng),
            type=rng.choice(["composite", "phase", "gate"] + ["atomic"] * (share < 1)),
            dependsOn=titles[:number],
            runWith=titles[:number],
            **{key: text(rng) for key in ("assignee", "skill", "model", "command", "check")},
            frozen=rng.choice(["", text(rng)]),
            tier="fast",
            thinking="off",
            samples=3,
            escalate=True,
            saveAs="a.csv",
            columns=["a"],
            over=rng.choice(
                [[], [free_form(rng), free_form(rng)], {"files": "*.md"}, {"rows": "a.csv"}]
            ),
            writes=["src/**"],
            produces="a.md",
            singleton=rng.random() < 0.5,
            verify=rng.choice([True, f"Check {text(rng)}"]),
            outputSchema={"const": free_form(rng)},
            maxRetries=2,
            timeoutSeconds=5,
            estimateSeconds=rng.choice([0, 1e-07, 1.25]),
            memoryScope="all",
            breakpoint=True,
            logic="or",
            when=random_condition(rng, input=text(rng)),
            repeat={"until": random_condition(rng, task=f"T{text(rng)}"), "max": 5},
            tool="glob",
            arguments={"pattern": free_form(rng)},
            **{"with": {"name": text(rng)}},
            **({"use": "other.json"} if share == 1 else {}),  # Loading would read that file.
            tasks=random_tasks(rng, share, depth + 1) if depth < 1 else [],
        )
        for number, title in enumerate(titles)
    ]


def random_data(rng, share=0.5):
    agent = some(
        rng,
        share,
        **{key: text(rng) for key in ("description", "systemPrompt", "model")},
        provider="openai",
        baseURL="http://localhost:1/v1?api-version=1",
        temperature=0,
        maxTokens=9,
        maxTurns=3,
        thinking="low",
        tools=rng.choice([[], ["shell", "db__query", "unheard_of"]]),
        backend={"kind": "process", "command": "c", "args": [text(rng)], "env": {"A": "1"}},
    )
    settings = {"maxConcurrency": 2, "strategy": "least-busy", "strictWaves": True, "maxDepth": 2}
    settings |= {"recalibrate": True, "synthesize": True, "tokenBudget": 9, "costBudget": 1}
    return {"tasks": random_tasks(rng, share)} | some(
        rng,
        share,
        goal=text(rng),
        inputs={text(rng): text(rng), "unset": None},
        agents=[{"name": "a", **agent}],
        mcpServers={
            "db": {"command": "c", "args": ["-v", text(rng)], "env": {"A": text(rng)}},
            "web": {"type": "http", "url": "http://localhost:1", "headers": {"A": "b"}},
        },
        settings=settings | {"onLowConfidence": "warn", "onSkillGap": "ask"},
        layout={"z": {"x": 0, "y": -1.5}, text(rng): {"collapsed": False}},
    )
