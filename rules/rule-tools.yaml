# The tools of dsh's agint-rules plugin that take the rule named by their `id` argument out of force.
#
# unless:  arguments with which the call leaves the rule in force
# creates: the id may be a new one
- { name: rule_remove, verb: removes }
- { name: rule_set_enabled, verb: disables, unless: { enabled: true } }
- { name: rule_add, verb: replaces, creates: true }
