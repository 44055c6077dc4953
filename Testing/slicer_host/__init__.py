"""Enough of the Slicer application to run the modules in tests.

Real: MRML, its logics, `slicer.util`, slice rendering, Qt's widgets. Imitated: `slicer.app`,
PythonQt's rules, the scripted module's base classes, CTK and qMRML widgets, the layout manager,
the DICOM database and SlicerRT. HOST_QT chooses PyQt5 (Qt 5) or PySide6 (Qt 6).
"""
