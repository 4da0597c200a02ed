"""What people see: the page, the report and its plots."""
