"""The dashboard. Each view asks the Python API a question, and shows the tables and charts of `report/layouts`."""
