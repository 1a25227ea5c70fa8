from maxent_nlp.data.python_inputs import Labelled as Labelled  # TEMPORARY
from maxent_nlp.data.python_inputs import Labels as Labels  # TEMPORARY
from maxent_nlp.data.python_inputs import Texts as Texts  # TEMPORARY
from maxent_nlp.data.python_inputs import Weights as Weights  # TEMPORARY
from maxent_nlp.data.python_inputs import labelled as labelled  # TEMPORARY
