"""The Kavosh paper's market-basket study on TPC-DS. See docs/tpcds.md."""
