# The standard targets of a dbt feed. Tables are named and placed as a schema feed does it, so that the two meet.
community: &community {}
domain: &domain {}
targets:
  - name: database
    where: kind == 'schema'
    key: [database]
    set:
      resourceType: Domain
      name: "{database}"
      community: *community
      type.name: Physical Data Dictionary
  - name: schema
    where: kind == 'schema'
    key: [id]
    set:
      name: "{name}"
      type.name: Schema
      domain: "{ref('database', database)}"
      attributes.Description: "{description}"
  - name: table
    where: kind == 'table'
    key: [id]
    set:
      name: "{fullName}"
      displayName: "{label}"
      type.name: "{if(isView, 'Database View', 'Table')}"
      domain: "{ref('database', database)}"
      tags: "{tags}"
      attributes.Description: "{description}"
      attributes.Description from source system: "{comment}"
      attributes.Table Type: "{materialized}"
      attributes.File Location: "{files}"
      attributes.Owner in Source: "{owners}"
      responsibilities.Owner: "{responsible}"
      relations.SchemaContainsTable:SOURCE: "{ref('schema', schemaId)}"
      relations.Asset:uses:used in:Asset:TARGET: "{ref('table', uses)}"
    targets:
      - name: column
        each: columns
        key: [id]
        set:
          name: "{fullName}"
          displayName: "{name}"
          type.name: Column
          domain: "{ref('database', _parent.database)}"
          tags: "{tags}"
          attributes.Description: "{description}"
          attributes.Description from source system: "{comment}"
          attributes.Technical Data Type: "{type}"
          attributes.Column Position: "{position}"
          relations.ColumnIsPartOfTable:TARGET: "{_parent._ref}"
          relations.DataElementTargetsDataElement:SOURCE: "{ref('column', sources)}"
  - name: exposure
    where: kind == 'exposure'
    key: [id]
    set:
      name: "{name}"
      displayName: "{label}"
      type.name: Report
      domain: *domain
      tags: "{tags}"
      attributes.Description: "{description}"
      attributes.Category: "{type}"
      attributes.URL: "{url}"
      attributes.Owner in Source: "{owners}"
      responsibilities.Owner: "{responsible}"
      relations.Asset:uses:used in:Asset:TARGET: "{ref('table', uses)}"
  - name: rulebook
    where: kind == 'test'
    key: [kind]
    set:
      resourceType: Domain
      name: tests # after the name of the feed's domain
      community: *community
      type.name: Rulebook
  - name: test
    where: kind == 'test'
    key: [id]
    set:
      name: "{name}"
      type.name: Data Quality Rule
      domain: "{ref('rulebook', kind)}"
      tags: "{tags}"
      attributes.Description: "{description}"
      attributes.Validation Script: "{rule}"
      relations.AssetGovernedByGovernanceAsset:SOURCE: ["{ref('table', testedTables)}", "{ref('column', testedColumn)}"]
