"""From a CT to organs: landmark agents, ROI and DI2IN."""
