"""Job traces: tables of jobs, as a spreadsheet or a query saves them."""
