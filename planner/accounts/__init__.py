"""Users, roles, tokens, the audit list, encryption and the guard on outgoing addresses."""
