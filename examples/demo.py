"""Find Lorenz's equations in a simulation, and the predator-prey law in real counts. Fit SIR."""

import pcutools as pcu

EXAMPLES = {
    "Lorenz63, from 3000 simulated samples": pcu.systems.lorenz63().sample(3000),
    "Lynx and hare, from 21 years of Hudson's Bay Company records": pcu.datasets.lynx_hare(),
}

for title, data in EXAMPLES.items():
    model = pcu.discover(data)
    print(f"{title}\n{'=' * len(title)}")
    print(model, end="\n\n")
    print(model.to_latex(), end="\n\n")

title = "Influenza in a boarding school, 1978: SIR with S unmeasured and no starting values"
print(f"{title}\n{'=' * len(title)}")
sir = pcu.fit(
    pcu.datasets.influenza(),
    """
    S' = -beta*S*I/N
    I' = beta*S*I/N - gamma*I
    N = 763
    S(0) = 760
    """,
)
print(sir, end="\n\n")
for symbol, text in {"β": "beta", "γ": "gamma", "β/γ": "beta/gamma"}.items():
    value, stderr = sir.derived(text)
    print(f"{symbol:3} = {value:.3f} ± {stderr:.3f}")
