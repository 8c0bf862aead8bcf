# Tables are named and placed as a schema feed has them, so that both meet on the same assets.
# The feed's own domain is filled in for &domain and OWN_DOMAIN.
domain: &domain {}
targets:
  - name: job
    where: kind == 'job'
    key: [namespace, name]
    set:
      name: "{fullName}"
      displayName: "{name}"
      type.name: Technology Asset
      domain: *domain
      attributes.Location: "{namespace}"
      attributes.Description from source system: "{description}"
      attributes.Owner in Source: "{owners}"
      relations.Asset:uses:used in:Asset:TARGET: "{ref('dataset', inputs)}"
      relations.Asset:uses:used in:Asset:SOURCE: "{ref('dataset', outputs)}"
  - name: database
    where: database && !isDropped
    key: [namespace, database]
    set:
      resourceType: Domain
      name: "{domain}"
      community: {name: Data}
      type.name: Physical Data Dictionary
  - name: schema
    where: database && !isDropped
    key: [namespace, database, schema]
    set:
      name: "{schema}"
      type.name: Schema
      domain: "{ref('database', namespace, database)}"
  - name: dataset
    where: kind == 'dataset'
    deleteWhen: isDropped
    key: [id]
    set:
      name: "{fullName}"
      displayName: "{name}"
      type.name: "{if(isView, 'Database View', 'Table')}"
      domain: "{ref('database', namespace, database) || OWN_DOMAIN}"
      attributes.Location: "{location}"
      attributes.Description from source system: "{description}"
      attributes.Owner in Source: "{owners}"
      relations.SchemaContainsTable:SOURCE: "{ref('schema', namespace, database, schema)}"
    targets:
      - name: column
        each: columns
        key: [id]
        set:
          name: "{fullName}"
          displayName: "{name}"
          type.name: Column
          domain: "{ref('database', _parent.namespace, _parent.database) || OWN_DOMAIN}"
          attributes.Technical Data Type: "{type}"
          attributes.Column Position: "{position}"
          attributes.Description from source system: "{description}"
          relations.ColumnIsPartOfTable:TARGET: "{_parent._ref}"
          relations.DataElementTargetsDataElement:SOURCE: "{ref('column', sources)}"
