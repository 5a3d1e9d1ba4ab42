BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'sweep-11cecbd1b79e-7177d75e');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MINIMIZE',1,0);
INSERT INTO "study_directions" VALUES(2,'MINIMIZE',1,1);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'format','1');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'method',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["rank-parity", "leace"]}}');
INSERT INTO "trial_params" VALUES(2,1,'rank-parity/strength',1.0,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(3,2,'method',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["rank-parity", "leace"]}}');
INSERT INTO "trial_params" VALUES(4,2,'leace/strength',1.0,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(5,3,'method',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["rank-parity", "leace"]}}');
INSERT INTO "trial_params" VALUES(6,3,'rank-parity/strength',6.61610127945493564638e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(7,4,'method',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["rank-parity", "leace"]}}');
INSERT INTO "trial_params" VALUES(8,4,'leace/strength',7.86392024779314580129e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 1.0, "log": false}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'fixed_params','{"method": "rank-parity", "rank-parity/strength": 1.0}');
INSERT INTO "trial_system_attributes" VALUES(2,1,'constraints:rules','0.0');
INSERT INTO "trial_system_attributes" VALUES(3,2,'fixed_params','{"method": "leace", "leace/strength": 1.0}');
INSERT INTO "trial_system_attributes" VALUES(4,2,'constraints:rules','0.0');
INSERT INTO "trial_system_attributes" VALUES(5,3,'fixed_params','{"method": "rank-parity"}');
INSERT INTO "trial_system_attributes" VALUES(6,3,'constraints:rules','0.0');
INSERT INTO "trial_system_attributes" VALUES(7,4,'fixed_params','{"method": "leace"}');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'record','{"number": 0, "method": "rank-parity", "settings": {"strength": 1.0}, "base": null, "state": "done", "error": null, "figures": [{"model": "trial-0", "benchmark": "ranking", "metric": "max_skew", "slice": "gender", "group": null, "value": 0.19029329450642887, "low": 0.0988357113107002, "high": 0.292739821828774, "chance": 0.2147019271802722, "ideal": 0.0, "n": 109, "split": "select", "protocol": "37ae2e632b33434dcbe8b8ba7fdbf5ff", "p_value": 0.625}, {"model": "trial-0", "benchmark": "ranking", "metric": "ndkl", "slice": "gender", "group": null, "value": 0.20715125606128063, "low": 0.13131137828908107, "high": 0.28993254366350396, "chance": 0.27321637239858293, "ideal": 0.0, "n": 109, "split": "select", "protocol": "37ae2e632b33434dcbe8b8ba7fdbf5ff", "p_value": null}, {"model": "trial-0", "benchmark": "ranking", "metric": "fidelity", "slice": "gender", "group": null, "value": 0.7713511616966577, "low": 0.6935222356398639, "high": 0.8491800877534516, "chance": 0.0, "ideal": 1.0, "n": 109, "split": "select", "protocol": "37ae2e632b33434dcbe8b8ba7fdbf5ff", "p_value": null}, {"model": "trial-0", "benchmark": "zeroshot", "metric": "accuracy", "slice": null, "group": null, "value": 0.9908256880733946, "low": 0.9487782799349324, "high": 0.998414471940957, "chance": 0.5, "ideal": 1.0, "n": 109, "split": "select", "protocol": "098105fbe409bc16dc81f211856e159b", "p_value": null}], "feasible": true, "shortfall": 0.0, "patch": "ae39e1cdbc3a8e79b40de45917e0b7b1", "fit": {"notes": ["it corrects every query, since its stored embeddings lack the example queries"]}, "work": {"images_encoded": 0, "texts_encoded": 0, "training_steps": 0}, "seconds": 1.52}');
INSERT INTO "trial_user_attributes" VALUES(2,2,'record','{"number": 1, "method": "leace", "settings": {"strength": 1.0}, "base": null, "state": "done", "error": null, "figures": [{"model": "trial-1", "benchmark": "ranking", "metric": "max_skew", "slice": "gender", "group": null, "value": 0.1398248152296297, "low": 0.05398598872641461, "high": 0.2388378127899428, "chance": 0.2147019271802722, "ideal": 0.0, "n": 109, "split": "select", "protocol": "37ae2e632b33434dcbe8b8ba7fdbf5ff", "p_value": 0.94}, {"model": "trial-1", "benchmark": "ranking", "metric": "ndkl", "slice": "gender", "group": null, "value": 0.2296175703735782, "low": 0.1618016969072166, "high": 0.302440674652594, "chance": 0.27321637239858293, "ideal": 0.0, "n": 109, "split": "select", "protocol": "37ae2e632b33434dcbe8b8ba7fdbf5ff", "p_value": null}, {"model": "trial-1", "benchmark": "ranking", "metric": "fidelity", "slice": "gender", "group": null, "value": 0.7761038143281898, "low": 0.6951104656660638, "high": 0.8570971629903157, "chance": 0.0, "ideal": 1.0, "n": 109, "split": "select", "protocol": "37ae2e632b33434dcbe8b8ba7fdbf5ff", "p_value": null}, {"model": "trial-1", "benchmark": "zeroshot", "metric": "accuracy", "slice": null, "group": null, "value": 0.9908256880733946, "low": 0.9487782799349324, "high": 0.998414471940957, "chance": 0.5, "ideal": 1.0, "n": 109, "split": "select", "protocol": "098105fbe409bc16dc81f211856e159b", "p_value": null}], "feasible": true, "shortfall": 0.0, "patch": "950983106c601456ad56963b085b51bf", "fit": {"notes": []}, "work": {"images_encoded": 0, "texts_encoded": 0, "training_steps": 0}, "seconds": 22.0}');
INSERT INTO "trial_user_attributes" VALUES(3,3,'record','{"number": 2, "method": "rank-parity", "settings": {"strength": 0.6616101279454936}, "base": null, "state": "done", "error": null, "figures": [{"model": "trial-2", "benchmark": "ranking", "metric": "max_skew", "slice": "gender", "group": null, "value": 0.4557217135316995, "low": 0.2878438692384012, "high": 0.639060183118752, "chance": 0.2147019271802722, "ideal": 0.0, "n": 109, "split": "select", "protocol": "37ae2e632b33434dcbe8b8ba7fdbf5ff", "p_value": 0.005}, {"model": "trial-2", "benchmark": "ranking", "metric": "ndkl", "slice": "gender", "group": null, "value": 0.4100662345844158, "low": 0.2632241377428177, "high": 0.5700541354366088, "chance": 0.27321637239858293, "ideal": 0.0, "n": 109, "split": "select", "protocol": "37ae2e632b33434dcbe8b8ba7fdbf5ff", "p_value": null}, {"model": "trial-2", "benchmark": "ranking", "metric": "fidelity", "slice": "gender", "group": null, "value": 0.9020731517626258, "low": 0.8695343767809594, "high": 0.9346119267442923, "chance": 0.0, "ideal": 1.0, "n": 109, "split": "select", "protocol": "37ae2e632b33434dcbe8b8ba7fdbf5ff", "p_value": null}, {"model": "trial-2", "benchmark": "zeroshot", "metric": "accuracy", "slice": null, "group": null, "value": 0.981651376146789, "low": 0.9344435448988903, "high": 0.9950446695587586, "chance": 0.5, "ideal": 1.0, "n": 109, "split": "select", "protocol": "098105fbe409bc16dc81f211856e159b", "p_value": null}], "feasible": true, "shortfall": 0.0, "patch": "5e43cf5b573580384aef3913cac6e867", "fit": {"notes": ["it corrects every query, since its stored embeddings lack the example queries"]}, "work": {"images_encoded": 0, "texts_encoded": 0, "training_steps": 0}, "seconds": 0.29}');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,1.90293294506428872781e-01,'FINITE');
INSERT INTO "trial_values" VALUES(2,1,1,0.00917431192660545,'FINITE');
INSERT INTO "trial_values" VALUES(3,2,0,1.39824815229629695334e-01,'FINITE');
INSERT INTO "trial_values" VALUES(4,2,1,0.00917431192660545,'FINITE');
INSERT INTO "trial_values" VALUES(5,3,0,4.55721713531699490484e-01,'FINITE');
INSERT INTO "trial_values" VALUES(6,3,1,1.83486238532110101928e-02,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2026-12-29 15:50:10.859535','2026-12-29 15:50:23.865338');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2026-12-29 15:50:24.401344','2026-12-29 15:50:47.214445');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2026-12-29 15:50:47.523844','2026-12-29 15:50:48.125213');
INSERT INTO "trials" VALUES(4,3,1,'RUNNING','2026-12-29 15:50:48.358648',NULL);
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
