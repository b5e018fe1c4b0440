"""Users' spreadsheets: their columns, times, dates and raters."""
