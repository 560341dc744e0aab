requal_library(acceptance PUBLIC campaigns)
requal_embed(acceptance acceptance_styles acceptance.css)
