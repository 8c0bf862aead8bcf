# What the first release's `feed init` printed, but for the URL.
feed: bakery
system: bakery
source:
  type: schema
  url: duckdb:///bakery.duckdb
sync:
  mode: mirror
commands:
  - resourceType: Community
    identifier: {name: Data}
  - resourceType: Domain
    identifier: {name: bakery, community: {name: Data}}
    type: {name: Physical Data Dictionary}
targets:
  - name: schema
    key: [schema]
    set:
      name: "{schema}"
      type.name: Schema
      domain: {name: bakery, community: {name: Data}}
  - name: table
    key: [schema, name]
    set:
      name: "{fullName}"
      displayName: "{name}"
      type.name: "{if(kind == 'view', 'Database View', 'Table')}"
      domain: {name: bakery, community: {name: Data}}
      attributes.Description from source system: "{comment}"
      relations.SchemaContainsTable:SOURCE: "{ref('schema', schema)}"
    targets:
      - name: column
        each: columns
        key: [_parent.schema, _parent.name, name]
        set:
          name: "{fullName}"
          displayName: "{name}"
          type.name: Column
          domain: {name: bakery, community: {name: Data}}
          attributes.Technical Data Type: "{type}"
          attributes.Column Position: "{position}"
          attributes.Is Nullable: "{nullable}"
          attributes.Is Primary Key: "{primaryKey}"
          attributes.Default Value: "{default}"
          attributes.Description from source system: "{comment}"
          relations.ColumnIsPartOfTable:TARGET: "{_parent._ref}"
      - name: foreign key
        each: foreignKeys
        key: [_parent.schema, _parent.name, name]
        set:
          name: "{_parent.fullName}.{name} (foreign key)"
          displayName: "{name}"
          type.name: Foreign Key
          domain: {name: bakery, community: {name: Data}}
        targets:
          - name: reference
            each: pairs
            key: [_parent._parent.schema, _parent._parent.name, _parent.name, position]
            set:
              resourceType: Complex Relation
              complexRelationType.name: Foreign Key Mapping
              relations.constrains: "{ref('column', _parent._parent.schema, _parent._parent.name, column)}"
              relations.references: "{ref('column', _parent.schema, _parent.table, references)}"
              relations.is part of: "{_parent._ref}"
              attributes.Key sequence: "{position}"
