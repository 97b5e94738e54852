"""From rules to decisions: an offer for every basket, and a backtest of those offers."""
