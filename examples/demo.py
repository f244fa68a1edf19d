"""Find Lorenz's equations in a simulation, and the predator-prey law in real counts."""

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
