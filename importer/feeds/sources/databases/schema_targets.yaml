# The targets that `feed init` prints for a database. Comments do not go to Description, which is for stewards to write.
domain: &domain {}
targets:
  - name: schema
    key: [schema]
    set:
      name: "{schema}"
      displayName: "{schema}"
      type.name: Schema
      domain: *domain
      attributes.Description from source system: "{schemaComment}"
  - name: table
    key: [schema, name]
    set:
      name: "{fullName}"
      displayName: "{name}"
      type.name: "{if(kind == 'view', 'Database View', 'Table')}"
      domain: *domain
      attributes.Description from source system: "{comment}"
      relations.SchemaContainsTable:SOURCE: "{ref('schema', schema)}"
      relations.Asset:uses:used in:Asset:TARGET: "{uses[].ref('table', schema, name)}"
    targets:
      - name: column
        each: columns
        key: [_parent.schema, _parent.name, name]
        set:
          name: "{fullName}"
          displayName: "{name}"
          type.name: Column
          domain: *domain
          attributes.Technical Data Type: "{type}"
          attributes.Column Position: "{position}"
          attributes.Is Nullable: "{nullable}"
          attributes.Is Primary Key: "{primaryKey}"
          attributes.Default Value: "{default}"
          attributes.Description from source system: "{comment}"
          relations.ColumnIsPartOfTable:TARGET: "{_parent._ref}"
          relations.DataElementTargetsDataElement:SOURCE: "{sources[].ref('column', schema, table, name)}"
      - name: foreign key
        each: foreignKeys
        key: [_parent.schema, _parent.name, name]
        set:
          name: "{_parent.fullName}.{name} (foreign key)"
          displayName: "{name}"
          type.name: Foreign Key
          domain: *domain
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
