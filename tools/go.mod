module brenier.example/brenier/tools

go 1.26.0
