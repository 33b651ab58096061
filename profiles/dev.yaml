description: What coding needs, without data sources, plugins or rules
scope_types: [server, tool, skill, agent, command, folder, doc, recipe, op]
