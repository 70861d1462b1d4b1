import subprocess
import sys

import zoo


def test_an_auto_without_networks_predicts_without_torch(tmp_path):
    zoo.sample(3, days=200).to_csv(sales := tmp_path / "sales.csv", index=False)
    columns = {"time": "transaction_date", "id": "product_no", "value": "quantity"}
    zoo.forecast(sales, **columns, horizon=7, options={"models": "gp,ridge"}).model.save(tmp_path / "model")
    code = "import sys, zoo; zoo.predict(*sys.argv[1:]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tmp_path / "model", sales], check=True)


def test_a_linear_regression_makes_no_time_series_and_imports_no_heavy_library(tmp_path):
    zoo.sample(30, days=60).to_csv(sales := tmp_path / "sales.csv", index=False)
    code = """
import sys, zoo
columns = {"time": "transaction_date", "id": "product_no", "value": "quantity"}
result = zoo.forecast(sys.argv[1], **columns, horizon=7, model="linear-regression", out=sys.argv[2])
zoo.explain(result), zoo.predict(sys.argv[2], sys.argv[1])
print(*sys.modules)
"""
    process = subprocess.run([sys.executable, "-c", code, sales, tmp_path / "out"], capture_output=True, check=True)
    assert not {"darts", "torch", "sklearn", "scipy", "holidays"} & set(process.stdout.decode().split())
