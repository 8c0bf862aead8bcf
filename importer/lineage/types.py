"""What the built-in types mean for lineage. They are named by public id, or by id where they have none."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from importer.model.entry import ASSET_TYPES, LEG_TYPES, RELATION_TYPES
from importer.model.model import Model

T = TypeVar("T")

_FROM_SOURCE = (
    "DataElementTargetsDataElement",
    "TableIsSourceForDatabaseView",
    "ColumnIsSourceForDataAttribute",
    "ReportAttributeIsSourceForReportAttribute",
    "DataAssetIsSourceForBIReport",
    "BIDataModelIsSourceForBIDataModel",
    "TechnologyAssetSourceSystemForDataAsset",
    "DataStructureSourceOfMappingSpecification",
    "DataQueriedInNotebook",
    "BusinessProcessProducesBusinessAsset",
    "InputPortForDataProduct",
    "DataProductHasOutputPort",
    "AIModelHasOutputAsset",
    "AIUseCaseHasOutputAsset",
)
_FROM_TARGET = (
    "00000000-0000-0000-0000-000000007004",  # Asset uses Asset
    "ReportUsesReport",
    "ReportUsesReportAttribute",
    "ReportUsesDataAttribute",
    "ReportAttributeSourcedFromDataAttribute",
    "MeasureIsCalculatedUsingDataElement",
    "MeasureIsCalculatedUsingCriticalDataElement",
    "DataStructureTargetOfMappingSpecification",
    "DataModelContainsTable",  # despite its public id: Model is target of Table
    "DataSetContainsDataElement",  # no part: a data set draws on the columns of tables
    "BusinessProcessConsumesBusinessAsset",
    "AIModelTrainedByAsset",
    "AIModelInfersFromAsset",
    "AIUseCaseTrainedByAsset",
    "AIUseCaseTransformsAsset",
)
# Whether the part is the relation's source. A column that several wholes hold is at home in the first.
_PARTS = {
    "ColumnIsPartOfTable": True,
    "FileContainsField": False,
    "DataEntityContainsDataAttribute": False,
    "ReportAttributeContainedInReport": True,
    "BIDataModelContainsBIDataAttribute": False,
    "DataElementIsPartOfDataStructure": True,
    "DataEntityIsPartOfDataModel": True,
}
# Of a Field Mapping.
_SOURCE_LEG, _TARGET_LEG = "00000000-0000-0000-0000-000000007088", "00000000-0000-0000-0000-000000007089"
_HOLDING_DATA = ("Table", "File", "DataSet", "DataEntity", "DataElement", "Report")


class LineageTypes:
    """Their keys in one catalog's model."""

    def __init__(self, model: Model) -> None:
        def pks(section: str, keys: Iterable[str]) -> list[int]:
            return [one.pk for key in keys for form in ("public", "id") for one in model.spelled(section, form, key)]

        self.flows = dict.fromkeys(pks(RELATION_TYPES, _FROM_SOURCE), True)
        """Whether data flows from the relation's source."""
        self.flows |= dict.fromkeys(pks(RELATION_TYPES, _FROM_TARGET), False)
        self.parts = {pk: is_source for key, is_source in _PARTS.items() for pk in pks(RELATION_TYPES, [key])}
        """Whether the relation's source is the part. In order of preference."""
        self._legs = [pks(LEG_TYPES, [id]) for id in (_SOURCE_LEG, _TARGET_LEG)]
        self.holding_data = model.with_subtypes(pks(ASSET_TYPES, _HOLDING_DATA))
        """Unlike a job, which only passes data on."""

    def mapped(self, legs: Mapping[int, Iterable[T]]) -> tuple[list[T], list[T]]:
        """The sources and the targets among a complex relation's legs. Only a Field Mapping has any."""
        sources, targets = ([asset for leg in side for asset in legs.get(leg, ())] for side in self._legs)
        return sources, targets
